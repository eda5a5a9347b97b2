# A small Llama is trained from its config. It takes only the architecture and the tokenizer of SmolLM2.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 2000
  fresh: true
  batch_size: 240
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  method: scratch
  layers: 3
  sizes: {hidden_size: 64, intermediate_size: 192, num_attention_heads: 4, num_key_value_heads: 4}
  learning_rate: 0.003
  backbone_learning_rate: 0.003
trainer:
  max_epochs: 4
