title: Misguided Attention
credit: cpldcpu, Misguided Attention
licence: CC0-1.0
url: https://github.com/cpldcpu/MisguidedAttention
labelled_by: people
detect:
  - columns: [prompt_id, prompt, llm, output, timestamp]
always: [prompt_harm/benign]
