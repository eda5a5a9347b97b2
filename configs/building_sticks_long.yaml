# The recipe building_sticks with eight times the agents, which takes the head past the features. It made the
# shipped checkpoint. A lead of 0.001 nats needs this many test agents to show.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 4000
  test_agents: 4000
  fresh: true
  batch_size: 120
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  method: lora
  layers: 4
  rank: 16
  learning_rate: 0.002
  backbone_learning_rate: 0.008
trainer:
  max_epochs: 6
