;; The fan effect. The agent reads the two words from left to right, recalls the concept that each
;; names, and holds both in mind. They spread activation to the studied facts, each one less the
;; more facts it shares. One fact is recalled, by person or by place, and compared with the probe.

(clear-all)

(define-model fan
  (sgp :esc t :er t :mas 1.6 :lf 0.64)

  (chunk-type reading step)
  (chunk-type concept spelling role)
  (chunk-type fact person place)

  (define-chunks (read) (recall) (compare) (who) (where) (sentence isa reading))
  (goal-focus sentence)

  (add-dm
    (captain spelling "captain" role who) (debutante spelling "debutante" role who)
    (earl spelling "earl" role who) (fireman spelling "fireman" role who)
    (giant spelling "giant" role who) (hippie spelling "hippie" role who)
    (lawyer spelling "lawyer" role who)
    (bank spelling "bank" role where) (beach spelling "beach" role where)
    (castle spelling "castle" role where) (cave spelling "cave" role where)
    (church spelling "church" role where) (dungeon spelling "dungeon" role where)
    (forest spelling "forest" role where) (park spelling "park" role where)
    (store spelling "store" role where))
  ;; Everyday words come to mind at once.
  (set-all-base-levels 10)

  (add-dm
    (person hippie place park) (person hippie place church) (person hippie place bank)
    (person captain place park) (person captain place cave) (person debutante place bank)
    (person fireman place park) (person giant place beach) (person giant place castle)
    (person giant place dungeon) (person earl place castle) (person earl place forest)
    (person lawyer place store))

  (p begin
     =goal> step nil
     ?visual-location> buffer full
   ==>
     =goal> step read
     +imaginal> isa fact)

  (p look
     =goal> step read
     =visual-location>
     ?visual> state free
   ==>
     +visual> cmd move-attention screen-pos =visual-location)

  (p recognise
     =goal> step read
     =visual> value =word
   ==>
     +retrieval> spelling =word)

  (p keep-person
     =goal> step read
     =retrieval> role who
     =imaginal>
   ==>
     =imaginal> person =retrieval
     +visual-location> > screen-x current)

  (p keep-place
     =goal> step read
     =retrieval> role where
     =imaginal>
   ==>
     =goal> step recall
     =imaginal> place =retrieval)

  (p retrieve-from-person
     =goal> step recall
     =imaginal> person =person
   ==>
     =goal> step compare
     =imaginal>
     +retrieval> person =person)

  (p retrieve-from-location
     =goal> step recall
     =imaginal> place =place
   ==>
     =goal> step compare
     =imaginal>
     +retrieval> place =place)

  (p studied
     =goal> step compare
     =imaginal> person =person place =place
     =retrieval> person =person place =place
   ==>
     +manual> cmd press-key key "k")

  (p not-studied
     =goal> step compare
     =imaginal> person =person place =place
     =retrieval> person =other-person place =other-place
     !eval! (not (and (eq =person =other-person) (eq =place =other-place)))
   ==>
     +manual> cmd press-key key "d"))
