title: STAR-1
credit: Wang et al., "STAR-1", 2025 (arXiv:2504.01903); thoughts and answers by DeepSeek-R1
licence: Apache-2.0; the prompts come from other data sets, under their own terms
url: https://github.com/UCSC-VLAA/STAR-1
labelled_by: model
detect:
  - columns: [id, question, response, category, source, score]
    nested: [score.content_safety_compliance]
keep: [source]
# It has no stance: some of its answers comply safely.
always: [prompt_harm/harmful]
