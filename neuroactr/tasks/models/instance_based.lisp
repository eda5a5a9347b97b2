;; Instance-based choice between two slot machines, for the bandit and horizon tasks. Every play is
;; remembered as an instance. To choose, the agent blends each machine's payoffs, in which recent ones
;; weigh more and noise shifts the weights, and takes the higher estimate. It hopes for the best
;; from a machine that it has not played.

(clear-all)
(require-extra "blending")

(define-model instance-based
  (sgp :esc t :er t :bll 0.5 :ol nil :ans 0.5 :rt -4 :lf 0.005 :imaginal-delay 0.05)

  (chunk-type play step left forced machine payoff estimate-1 estimate-2)
  (chunk-type instance lever won)
  (define-chunks (choose) (first) (second) (compare) (wait) (learn))

  (p obey
     =goal> step choose forced =machine
   ==>
     =goal> step wait
     +manual> cmd press-key key =machine)

  (p think-of-first
     =goal> step choose forced nil
   ==>
     =goal> step first
     +blending> lever 1)

  ;; An estimate is overwritten, not cleared: it must not be remembered as a payoff.

  (p estimate-first
     =goal> step first
     =blending> won =estimate
   ==>
     =goal> step second estimate-1 =estimate
     @blending>
     +blending> lever 2)

  (p hope-for-first
     =goal> step first
     ?blending> buffer failure
   ==>
     =goal> step second estimate-1 1000
     +blending> lever 2)

  (p estimate-second
     =goal> step second
     =blending> won =estimate
   ==>
     =goal> step compare estimate-2 =estimate
     @blending>)

  (p hope-for-second
     =goal> step second
     ?blending> buffer failure
   ==>
     =goal> step compare estimate-2 1000)

  (p play-first
     =goal> step compare estimate-2 =other >= estimate-1 =other
   ==>
     =goal> step wait
     +manual> cmd press-key key 1)

  (p play-second
     =goal> step compare estimate-1 =other >= estimate-2 =other
   ==>
     =goal> step wait
     +manual> cmd press-key key 2)

  (p note-payoff
     =goal> step learn machine =machine payoff =payoff
   ==>
     =goal> step wait
     +imaginal> lever =machine won =payoff)

  (p remember
     =imaginal> lever =machine
   ==>
     -imaginal>))
