"""Small models and tasks whose likelihoods can be worked out by hand."""

import neuroactr as na

# Two rules call a coin, and the task pays for the right call at once.
CALLER = na.parse_model("""(define-model caller
  (sgp :esc t :ul t :egs 0.6 :alpha 0.3)
  (chunk-type turn step)
  (define-chunks (ask) (wait))
  (p left =goal> step ask ==> =goal> step wait +manual> cmd press-key key "f")
  (p right =goal> step ask ==> =goal> step wait +manual> cmd press-key key "j"))""")

# One retrieval decides the key. A failure gives none.
RECALLER = na.parse_model("""(define-model recaller
  (sgp :esc t :ans 0.4 :rt -0.5 :lf 0.6)
  (chunk-type turn step cue)
  (chunk-type fact cue key)
  (define-chunks (ask) (wait) (one) (two))
  (add-dm (only cue one key "f") (strong cue two key "f") (weak cue two key "j"))
  (set-base-levels (only 0.2) (strong 0.5) (weak 0))
  (p ask =goal> step ask cue =cue ==> =goal> step wait +retrieval> cue =cue - key nil)
  (p answer =retrieval> key =key ==> +manual> cmd press-key key =key))""")

# Either of two rules presses f, so the key does not tell which one learns.
HIDDEN = na.parse_model("""(define-model hidden
  (sgp :esc t :ul t :egs 0.6 :alpha 0.5)
  (chunk-type turn step)
  (define-chunks (ask) (wait))
  (p left =goal> step ask ==> =goal> step wait +manual> cmd press-key key "f")
  (p also-left =goal> step ask ==> =goal> step wait +manual> cmd press-key key "f")
  (p right =goal> step ask ==> =goal> step wait +manual> cmd press-key key "j")
  (spp also-left :u 1))""")

LABELS = {"f": "f", "j": "j"}


def calls(answers, model=CALLER):
    rows = [{"goal_step": "ask", "answer": answer, "reward": 2, "feedback_duration": 1} for answer in answers]
    return na.TableTask(rows, model=model, labels=LABELS)


def recalls(cues, duration=5, **options):
    rows = [{"goal_step": "ask", "goal_cue": cue, "duration": duration} for cue in cues]
    return na.TableTask(rows, model=RECALLER, labels=LABELS, reset=True, **options)
