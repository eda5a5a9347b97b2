;; Paired associates. Whatever appears is read. A word cues memory for its digit, and a digit
;; completes the pair that is being held in mind. Both studying a pair and recalling it add a
;; reference to its chunk, so base-level learning makes answers surer and faster.

(clear-all)

(define-model paired-associates
  (sgp :esc t :bll 0.5 :ans 0.5 :rt -1.9 :lf 0.38)

  (chunk-type pair word digit)

  (p look
     =visual-location>
     ?visual> state free
   ==>
     +visual> cmd move-attention screen-pos =visual-location)

  ;; A word is wider than a single character.

  (p read-word
     =visual> text t > width 7 value =word
     ?visual> buffer requested
   ==>
     +imaginal> word =word
     +retrieval> word =word - digit nil)

  (p answer
     =retrieval> digit =digit
     ?manual> state free
   ==>
     +manual> cmd press-key key =digit)

  (p read-digit
     =visual> text t width 7 value =digit
     =imaginal> digit nil
   ==>
     =imaginal> digit =digit
     -imaginal>))
