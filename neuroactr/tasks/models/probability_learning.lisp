;; Probability learning. Two rules compete to call the coin. A call that the outcome bears out is
;; rewarded, so the utilities come to reflect the coin's bias, and noise keeps both calls in play.

(clear-all)

(define-model probability-learning
  (sgp :esc t :ul t :egs 0.8 :alpha 0.25)

  (chunk-type bet call)
  (define-chunks (game isa bet))
  (goal-focus game)

  (p look
     =visual-location>
     ?visual> state free buffer empty
   ==>
     +visual> cmd move-attention screen-pos =visual-location)

  (p call-heads
     =goal> call nil
     =visual> value "choose"
     ?manual> state free
   ==>
     =goal> call "heads"
     +manual> cmd press-key key "h")

  (p call-tails
     =goal> call nil
     =visual> value "choose"
     ?manual> state free
   ==>
     =goal> call "tails"
     +manual> cmd press-key key "t")

  (p won
     =goal> call =side
     =visual> value =side
   ==>
     =goal> call nil)

  (p lost
     =goal> call =side
     =visual> - value =side - value "choose"
   ==>
     =goal> call nil)

  ;; A change of display both draws the eye and is seen where the eye rests, so a word may be read twice.

  (p skip-old-prompt
     =goal> - call nil
     =visual> value "choose"
   ==>)

  (p skip-old-outcome
     =goal> call nil
     =visual> - value "choose"
   ==>)

  (spp won :reward 2)
  (spp lost :reward 0))
