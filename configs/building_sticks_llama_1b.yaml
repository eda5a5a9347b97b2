# LoRA on the first half of Llama 3.2 1B, for one GPU. The hub asks you to accept its licence and to log in.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 4000
  fresh: true
  batch_size: 480
model:
  backbone: meta-llama/Llama-3.2-1B
  method: lora
  layers: 8
  rank: 16
  dtype: bfloat16
  learning_rate: 0.001
  backbone_learning_rate: 0.003
trainer:
  max_epochs: 4
