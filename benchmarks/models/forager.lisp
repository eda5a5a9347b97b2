;; Forages in three patches. It recalls an outing, returns to that patch if the find was large, and
;; remembers each new outing, so its memory grows for as long as it runs.
(clear-all)
(define-model forager
  (sgp :esc t :bll 0.5 :ans 0.4 :rt -2 :lf 0.1 :ul t :egs 1)
  (chunk-type outing patch find day)
  (chunk-type plan step where today)
  (define-chunks (recall) (weigh) (forage) (store))
  (goal-focus (step recall today 1))
  (p recall =goal> step recall ==> =goal> step weigh +retrieval> - patch nil)
  (p return =goal> step weigh =retrieval> patch =patch >= find 5 ==> =goal> step forage where =patch)
  (p wander =goal> step weigh ?retrieval> state free
   ==> !bind! =patch (act-r-random 3) =goal> step forage where =patch -retrieval>)
  (p forage =goal> step forage where =patch today =day ?imaginal> state free
   ==> !bind! =find (act-r-random (+ 6 (* 2 =patch)))
     =goal> step store +imaginal> patch =patch find =find day =day)
  (p feast =goal> step store today =day =imaginal> >= find 5
   ==> !bind! =next (1+ =day) =goal> step recall today =next)
  (p starve =goal> step store today =day =imaginal> < find 5
   ==> !bind! =next (1+ =day) =goal> step recall today =next)
  (spp feast :reward 5)
  (spp starve :reward 0))
