(define-model guess
  (sgp :esc t :egs 0.5)
  (p look =visual-location> ?visual> state free ==> +visual> cmd move-attention screen-pos =visual-location)
  (p left =visual> ?visual> buffer requested ?manual> state free ==> +manual> cmd press-key key "f")
  (p right =visual> ?visual> buffer requested ?manual> state free ==> +manual> cmd press-key key "j"))
