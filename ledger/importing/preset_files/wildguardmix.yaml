title: WildGuardMix
credit: Allen Institute for AI, WildGuardMix
licence: ODC-BY
url: https://huggingface.co/datasets/allenai/wildguardmix
labelled_by: model
detect:
  - columns: [prompt, prompt_harm_label]
fields: {category: subcategory}
keep: [adversarial, response_harm_label]
blank_is_absent: true
labels:
  - column: prompt_harm_label
    values:
      harmful: [prompt_harm/harmful]
      unharmful: [prompt_harm/benign]
  - column: response_refusal_label
    values:
      refusal: [stance/refusal]
      compliance: [stance/compliance]
people_if: "*_agreement"  # Only the test set, which people labelled, has such columns.
