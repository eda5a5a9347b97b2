;; Building Sticks. The agent surveys the sticks, starts with the long one (overshoot) or the middle
;; one (undershoot), and then closes the gap with the longest of the two shorter sticks that fits.
;; If neither fits it resets and starts the other way. Success is worth 20 and a reset nothing, so
;; the four rules that choose a start learn their utilities from how they fare.
;;
;; It knows the display only by its looks: sticks are black lines, the target is green, the stick
;; being built is blue, and each stick's button is level with it.

(clear-all)

(define-model building-sticks
  (sgp :esc t :ul t :egs 3 :needs-mouse t)

  (chunk-type attempt step then start gap)
  (chunk-type scene middle target goal-length excess shortfall)

  (define-chunks
    (wait) (look) (survey) (size-up-middle) (size-up-long) (choose) (aim) (click)
    (inspect) (measure) (compare) (judge) (try) (confirm) (recover) (overshoot) (undershoot))
  (define-chunks (first-attempt isa attempt step wait))
  (goal-focus first-attempt)

  ;; Shared by every step that searches and then looks: `then` says what follows.

  (p look
     =goal> step look then =next
     =visual-location>
     ?visual> state free
   ==>
     =goal> step =next then nil
     +visual> cmd move-attention screen-pos =visual-location)

  ;; Survey the sticks from the top down to the target.

  (p notice-problem
     =goal> step wait
     ?visual-location> buffer unrequested
   ==>
     =goal> step look then survey
     +imaginal> isa scene
     +visual-location> kind line screen-y lowest)

  (p pass-stick
     =goal> step survey
     =visual> line t color black
     =imaginal>
   ==>
     =goal> step look then survey
     =imaginal>
     +visual-location> kind line > screen-y current screen-y lowest)

  (p note-target
     =goal> step survey
     =visual> line t color green screen-pos =place width =length
     =imaginal>
   ==>
     =goal> step look then size-up-long
     =imaginal> target =place goal-length =length
     +visual-location> kind line color black width highest)

  (p size-up-long
     =goal> step size-up-long
     =visual> width =length
     =imaginal> goal-length =wanted
   ==>
     !bind! =excess (- =length =wanted)
     =goal> step look then size-up-middle
     =imaginal> excess =excess
     +visual-location> kind line color black < width current width highest)

  (p size-up-middle
     =goal> step size-up-middle
     =visual> screen-pos =place width =length
     =imaginal> goal-length =wanted
   ==>
     !bind! =shortfall (- =wanted =length)
     =goal> step choose
     =imaginal> middle =place shortfall =shortfall)

  ;; Choose how to start. A decide- rule needs its stick to come clearly nearer to the target.
  ;; A force- rule needs only that its way has not just failed.

  (p decide-over
     =goal> step choose start nil
     =imaginal> excess =excess shortfall =shortfall
     !eval! (> (- =shortfall =excess) 25)
   ==>
     =goal> step aim start overshoot
     =imaginal>
     +visual-location> kind oval value "B")

  (p decide-under
     =goal> step choose start nil
     =imaginal> excess =excess shortfall =shortfall
     !eval! (> (- =excess =shortfall) 25)
   ==>
     =goal> step aim start undershoot
     =imaginal>
     +visual-location> kind oval value "C")

  (p force-over
     =goal> step choose - start overshoot
   ==>
     =goal> step aim start overshoot
     +visual-location> kind oval value "B")

  (p force-under
     =goal> step choose - start undershoot
   ==>
     =goal> step aim start undershoot
     +visual-location> kind oval value "C")

  ;; Press the button that has been found. The eyes go there with the cursor.

  (p aim
     =goal> step aim
     =visual-location>
     ?visual> state free
     ?manual> state free
   ==>
     =goal> step click
     +visual> cmd move-attention screen-pos =visual-location
     +manual> cmd move-cursor loc =visual-location)

  (p click-stick
     =goal> step click
     =visual> oval t - value "Reset"
     ?manual> state free
   ==>
     =goal> step inspect
     +manual> cmd click-mouse)

  (p click-reset
     =goal> step click
     =visual> oval t value "Reset"
     ?manual> state free
   ==>
     =goal> step recover
     +manual> cmd click-mouse)

  (p start-again
     =goal> step recover
     ?manual> state free
   ==>
     =goal> step choose)

  ;; See how far the built stick is from the target.

  (p find-built-stick
     =goal> step inspect
     ?manual> state free
   ==>
     =goal> step look then measure
     +visual-location> kind line color blue)

  (p measure
     =goal> step measure
     =visual> width =built
     =imaginal> target =place
     ?visual> state free
   ==>
     =goal> step compare gap =built
     =imaginal>
     +visual> cmd move-attention screen-pos =place)

  (p compare
     =goal> step compare gap =built
     =visual> color green width =wanted
   ==>
     !bind! =gap (abs (- =wanted =built))
     =goal> step judge gap =gap)

  ;; Close the gap: try the middle stick, then any shorter one.

  (p try-middle
     =goal> step judge > gap 0
     =imaginal> middle =place
     ?visual> state free
   ==>
     =goal> step try
     =imaginal>
     +visual> cmd move-attention screen-pos =place)

  (p take-stick
     =goal> step try gap =gap
     =visual> line t <= width =gap
   ==>
     =goal> step aim
     +visual-location> kind oval :nearest current-y)

  (p try-shorter
     =goal> step try gap =gap
     =visual> line t > width =gap
   ==>
     =goal> step look then try
     +visual-location> kind line color black < width current width highest)

  (p give-up
     =goal> step look then try
     ?visual-location> buffer failure
   ==>
     =goal> step aim then nil
     +visual-location> kind oval value "Reset")

  ;; No gap is left, and the display should say so.

  (p find-verdict
     =goal> step judge gap 0
   ==>
     =goal> step look then confirm
     +visual-location> kind text screen-y highest)

  (p celebrate
     =goal> step confirm
     =visual> value "Done"
   ==>
     +goal> step wait)

  (spp (decide-over decide-under) :u 13)
  (spp (force-over force-under) :u 10)
  (spp celebrate :reward 20)
  (spp start-again :reward 0))
