;; Lexical decision in four rules, after Brasoveanu and Dotlačil. The eyes rest on the one spot where
;; every string appears, so each new string reaches the visual buffer with no rule to look at it.

(clear-all)

(define-model lexical-decision
  (sgp :esc t :lf 0.2 :rt -0.5)

  (chunk-type decision state)
  (chunk-type word form)

  (define-chunks (retrieving) (retrieval-done) (done) (task isa decision state retrieving))
  (goal-focus task)

  (add-dm
    (form "elephant") (form "dog") (form "crocodile") (form "window") (form "garden")
    (form "pencil") (form "river") (form "butter") (form "candle") (form "mountain"))

  (p retrieving
     =goal> state retrieving
     =visual> value =string - value "FINISHED"
   ==>
     =goal> state retrieval-done
     +retrieval> isa word form =string)

  (p lexeme-retrieved
     =goal> state retrieval-done
     ?retrieval> buffer full state free
   ==>
     =goal> state retrieving
     -retrieval>
     +manual> cmd press-key key "j")

  (p no-lexeme-found
     =goal> state retrieval-done
     ?retrieval> buffer failure
   ==>
     =goal> state retrieving
     +manual> cmd press-key key "f")

  (p finished
     =goal> state retrieving
     =visual> value "FINISHED"
   ==>
     =goal> state done))
