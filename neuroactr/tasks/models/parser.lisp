;; A left-corner parser that reads a sentence word by word, pressing the space bar for each next one.
;;
;;   s -> np vp              np -> determiner nominal | name        nominal -> adjective nominal | noun
;;   pp -> preposition np    vp -> intransitive | transitive np | clausal s | prepositional pp
;;
;; The goal is a stack of predictions: the parser `expects` one category, and `then` another. Each word
;; gets a node in the imaginal buffer. The word's category projects the phrase that it is the left corner
;; of, and that phrase is attached to the prediction. What is expected also tells a subject from an
;; object, and the noun "saw" from the verb.

(clear-all)

(define-model parser
  (sgp :esc t :lf 0.05 :imaginal-delay 0.05)

  (chunk-type parse state expects then)
  (chunk-type node word category phrase needs clause attached)
  (chunk-type entry form function nominal verbal)

  (define-chunks
    (read) (project) (attach) (next) (end) (s) (np) (vp) (pp) (nominal) (determiner) (name) (adjective)
    (noun) (preposition) (intransitive) (transitive) (clausal) (prepositional)
    (start isa parse state read expects s then end))
  (goal-focus start)

  (add-dm
    (form "the" function determiner) (form "a" function determiner)
    (form "this" function determiner) (form "every" function determiner)
    (form "on" function preposition) (form "at" function preposition)
    (form "near" function preposition) (form "behind" function preposition)
    (form "Mary" nominal name) (form "Bill" nominal name) (form "Ada" nominal name) (form "Omar" nominal name)
    (form "big" nominal adjective) (form "red" nominal adjective)
    (form "small" nominal adjective) (form "green" nominal adjective)
    (form "dog" nominal noun) (form "child" nominal noun) (form "cat" nominal noun) (form "farmer" nominal noun)
    (form "slept" verbal intransitive) (form "vanished" verbal intransitive)
    (form "liked" verbal transitive) (form "found" verbal transitive)
    (form "said" verbal clausal) (form "knew" verbal clausal)
    (form "sat" verbal prepositional) (form "stood" verbal prepositional)
    (form "rose" nominal noun verbal intransitive) (form "dove" nominal noun verbal intransitive)
    (form "saw" nominal noun verbal transitive) (form "shot" nominal noun verbal transitive))

  (p read-word
     =goal> state read
     =visual> value =word
   ==>
     =goal> state project
     +retrieval> isa entry form =word
     +imaginal> isa node word =word)

  (p np-from-determiner
     =goal> state project
     =retrieval> function determiner
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category determiner phrase np needs nominal)

  (p np-from-name
     =goal> state project
     =retrieval> nominal name
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category name phrase np)

  (p nominal-from-adjective
     =goal> state project expects nominal
     =retrieval> nominal adjective
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category adjective phrase nominal needs nominal)

  (p nominal-from-noun
     =goal> state project expects nominal
     =retrieval> nominal noun
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category noun phrase nominal)

  (p vp-from-intransitive
     =goal> state project expects vp
     =retrieval> verbal intransitive
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category intransitive phrase vp)

  (p vp-from-transitive
     =goal> state project expects vp
     =retrieval> verbal transitive
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category transitive phrase vp needs np)

  (p vp-from-clausal
     =goal> state project expects vp
     =retrieval> verbal clausal
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category clausal phrase vp needs s)

  (p vp-from-prepositional
     =goal> state project expects vp
     =retrieval> verbal prepositional
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category prepositional phrase vp needs pp)

  (p pp-from-preposition
     =goal> state project
     =retrieval> function preposition
     =imaginal>
   ==>
     =goal> state attach
     =imaginal> category preposition phrase pp needs np)

  (p s-from-np
     =goal> state attach expects s
     =imaginal> phrase np
   ==>
     =goal> expects np then vp
     =imaginal> clause s)

  (p attach-open-phrase
     =goal> state attach expects =phrase
     =imaginal> phrase =phrase needs =rest
   ==>
     =goal> state next expects =rest
     =imaginal> attached t)

  (p attach-complete-phrase
     =goal> state attach expects =phrase then =rest
     =imaginal> phrase =phrase needs nil
   ==>
     =goal> state next expects =rest then end
     =imaginal> attached t)

  (p next-word
     =goal> state next
   ==>
     =goal> state read
     +manual> cmd press-key key "space"))
