;; Instance-based choice between two slot machines, for the bandit and horizon tasks. Every play is
;; remembered as an instance. To choose, the agent blends the payoffs of the machine that it played
;; last, and then those of the other: recent ones weigh more, and noise shifts the weights. Each
;; estimate adds to the utility of playing that machine, so the better one wins more often than not.

(clear-all)
(require-extra "blending")

(defun estimate-for (production)
  (case production
    (stay (buffer-slot-value 'goal 'here))
    ((explore switch) (buffer-slot-value 'goal 'there))))

(define-model instance-based
  (sgp :esc t :er t :bll 0.5 :ol nil :ans 0.5 :rt -4 :lf 0.005 :imaginal-delay 0.05
       :egs 1.5 :utility-offsets estimate-for)

  (chunk-type play step left forced machine payoff last other here there)
  (chunk-type instance lever won)
  (define-chunks (choose) (here) (there) (compare) (wait) (learn))

  (p obey
     =goal> step choose forced =machine
   ==>
     =goal> step wait
     -imaginal>
     +manual> cmd press-key key =machine)

  (p guess-first
     =goal> step choose forced nil
     ?imaginal> buffer empty
   ==>
     =goal> step wait
     +manual> cmd press-key key 1)

  (p guess-second
     =goal> step choose forced nil
     ?imaginal> buffer empty
   ==>
     =goal> step wait
     +manual> cmd press-key key 2)

  ;; The last play is still in mind, and goes into memory now.

  (p think-back
     =goal> step choose forced nil
     =imaginal> lever =last
   ==>
     !bind! =other (- 3 =last)
     =goal> step here last =last other =other
     -imaginal>
     +blending> lever =last)

  ;; An estimate is overwritten, not cleared: it must not be remembered as a payoff.

  (p estimate-here
     =goal> step here other =other
     =blending> won =estimate
   ==>
     =goal> step there here =estimate
     @blending>
     +blending> lever =other)

  (p forget-here
     =goal> step here other =other
     ?blending> buffer failure
   ==>
     =goal> step there
     +blending> lever =other)

  (p estimate-there
     =goal> step there
     =blending> won =estimate
   ==>
     =goal> step compare there =estimate
     @blending>)

  (p know-nothing-there
     =goal> step there
     ?blending> buffer failure
   ==>
     =goal> step compare)

  ;; The utilities of these four are what staying or leaving is worth beyond the estimates.

  (p stay
     =goal> step compare last =machine
   ==>
     =goal> step wait
     +manual> cmd press-key key =machine)

  (p try-new
     =goal> step compare other =machine there nil
   ==>
     =goal> step wait
     +manual> cmd press-key key =machine)

  (p explore
     =goal> step compare other =machine - there nil > left 1
   ==>
     =goal> step wait
     +manual> cmd press-key key =machine)

  (p switch
     =goal> step compare other =machine - there nil left 1
   ==>
     =goal> step wait
     +manual> cmd press-key key =machine)

  (p note-payoff
     =goal> step learn machine =machine payoff =payoff
   ==>
     =goal> step wait
     +imaginal> lever =machine won =payoff)

  (spp try-new :u 10))
