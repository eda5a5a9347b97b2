;; Rehearses a list of nine words by position, over and over. Positions are confusable, the list
;; spreads activation, and every reference counts.
(clear-all)
(define-model rehearsal
  (sgp :esc t :bll 0.5 :ol nil :ans 0.3 :mas 2.5 :mp 1.5 :rt -3 :lf 0.2 :declarative-num-finsts 3)
  (chunk-type item list position word)
  (chunk-type order this next)
  (chunk-type practice topic place step)
  (define-chunks (shopping) (ask) (hear) (move) (p1) (p2) (p3) (p4) (p5) (p6) (p7) (p8) (p9))
  (add-dm
    (list shopping position p1 word "eggs") (list shopping position p2 word "rice")
    (list shopping position p3 word "milk") (list shopping position p4 word "soap")
    (list shopping position p5 word "figs") (list shopping position p6 word "salt")
    (list shopping position p7 word "tea") (list shopping position p8 word "oats")
    (list shopping position p9 word "jam")
    (this p1 next p2) (this p2 next p3) (this p3 next p4) (this p4 next p5) (this p5 next p6)
    (this p6 next p7) (this p7 next p8) (this p8 next p9) (this p9 next p1))
  (set-similarities (p1 p2 -0.4) (p2 p3 -0.4) (p3 p4 -0.4) (p4 p5 -0.4) (p5 p6 -0.4) (p6 p7 -0.4)
    (p7 p8 -0.4) (p8 p9 -0.4))
  (goal-focus (topic shopping place p1 step ask))
  (p ask =goal> step ask topic =list place =place
   ==> =goal> step hear +retrieval> list =list position =place :recently-retrieved nil)
  (p hear =goal> step hear place =place =retrieval> word =word
   ==> =goal> step move +retrieval> this =place)
  (p skip =goal> step hear place =place ?retrieval> buffer failure
   ==> =goal> step move +retrieval> this =place)
  (p move =goal> step move =retrieval> next =next ==> =goal> step ask place =next)
  (p restart =goal> step move ?retrieval> buffer failure ==> =goal> step ask place p1))
