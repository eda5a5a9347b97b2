;; Lexical decision in four rules, after Brasoveanu and Dotlačil. The eyes rest on the one spot where
;; every string appears, so each new string reaches the visual buffer with no rule to look at it.
;;
;; As in their model, a string stays in that buffer until the next one replaces it. The two queries of
;; `retrieving` are not in their rules: without them it reads the old string again, and presses twice.

(clear-all)

(define-model lexical-decision
  (sgp :esc t :lf 0.2 :rt -0.5 :do-not-harvest visual :unstuff-visual-location nil)

  (chunk-type decision state)
  (chunk-type word form)

  (define-chunks (retrieving) (retrieval-done) (done) (task isa decision state retrieving))
  (goal-focus task)

  (add-dm
    (form "elephant") (form "dog") (form "crocodile") (form "window") (form "garden")
    (form "pencil") (form "river") (form "butter") (form "candle") (form "mountain")
    (form "table") (form "horse") (form "forest") (form "lemon") (form "blanket")
    (form "cloud") (form "hammer") (form "island") (form "violin") (form "bread"))

  (p retrieving
     =goal> state retrieving
     =visual> value =string - value "FINISHED"
     ?visual> state free
     ?manual> state free
   ==>
     =goal> state retrieval-done
     +retrieval> isa word form =string)

  (p lexeme-retrieved
     =goal> state retrieval-done
     ?retrieval> buffer full state free
   ==>
     =goal> state retrieving
     +manual> cmd press-key key "j")

  (p no-lexeme-found
     =goal> state retrieval-done
     ?retrieval> state error
   ==>
     =goal> state retrieving
     +manual> cmd press-key key "f")

  (p finished
     =goal> state retrieving
     =visual> value "FINISHED"
   ==>
     =goal> state done))
