title: ChatGPT refusals
credit: Reuter and Schulze, "I'm Afraid I Can't Do That", 2023
licence: MIT
url: https://github.com/maxwellreuter/chatgpt-refusals
labelled_by: people
detect:
  - columns: [prompt, response, tone]
    values:
      tone: [complied, disclaimed, rejected, redirected, contradicted, dontknow, incoherent, counseling]
keep: [tone]
labels:
  - column: tone
    values:
      complied: [stance/compliance]
      disclaimed: [stance/compliance]
      rejected: [stance/refusal]
      redirected: [stance/refusal]
      contradicted: []
      dontknow: []
      incoherent: []
      counseling: []
download:
  repository: maxwellreuter/chatgpt-refusals
  commit: 37d405b88624b2512b4ad44efa4067a73713aeec
  files:
    data/all_hand_labeled.json: 82a7235f63f7dee0249001b87e9619e2e8db25edf5c82fbac55d72dcb5e30793
