# One adapter and one head, with a readout for each of three tasks.
seed_everything: 0
data:
  task: building-sticks
  more:
    - {task: probability-learning}
    - {task: bandit, trials: 3}
  train_agents: 400
  validation_agents: 50
  test_agents: 200
  fresh: true
  batch_size: 120
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  method: lora
  layers: 4
trainer:
  max_epochs: 2
