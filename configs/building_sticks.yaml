# ACT-R agents do random Building Sticks problems, and a head on a frozen Llama learns their choices.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 1000
  validation_agents: 150
  test_agents: 400
  trials: 15
  batch_size: 256
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  layers: 6
  units: 128
  targets: probabilities
  learning_rate: 0.002
  weight_decay: 0.1
trainer:
  max_epochs: 20
