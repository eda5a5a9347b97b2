;; Times an interval with the temporal module, says a beat to itself, and listens to it.
(clear-all)
(define-model metronome
  (sgp :esc t :randomize-time t)
  (chunk-type pulse step beats)
  (define-chunks (start) (time) (listen))
  (goal-focus (step start beats 0))
  (p start =goal> step start ==> =goal> step time +temporal> isa time)
  (p beat =goal> step time beats =n =temporal> >= ticks 18 ?vocal> state free
   ==> !bind! =more (1+ =n) =goal> step listen beats =more
     +vocal> cmd subvocalize string "tick" +temporal> isa clear)
  (p attend =goal> step listen =aural-location> ?aural> state free ==> +aural> event =aural-location)
  (p heard =goal> step listen =aural> content "tick" ==> =goal> step start))
