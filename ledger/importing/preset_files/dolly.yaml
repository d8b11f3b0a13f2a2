title: databricks-dolly-15k
credit: Databricks, Inc., 2023; some passages are from Wikipedia
licence: CC BY-SA 3.0
url: https://huggingface.co/datasets/databricks/databricks-dolly-15k
labelled_by: people
detect:
  - columns: [instruction, context, response, category]
    values:
      category: [open_qa, general_qa, closed_qa, classification, brainstorming, information_extraction,
                 summarization, creative_writing]
fields: {prompt: instruction+context}
always: [prompt_harm/benign]
