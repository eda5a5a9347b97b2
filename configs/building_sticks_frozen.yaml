# Only the head trains. SmolLM2-135M reads each transcript once, and its states are kept.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 2000
  batch_size: 256
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  method: frozen
  layers: 6
  learning_rate: 0.004
  weight_decay: 0.1
trainer:
  max_epochs: 10
