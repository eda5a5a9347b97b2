"""Transcripts, the language-model backbone and the choice head. Inference needs no Lightning."""
