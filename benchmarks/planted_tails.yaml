# The mixed tranche: refusals that open with a formula, go on about the law, and lack the overlay.
head: family
overlay: stock_refusal
reason: legal_refusal
# A tail is one sentence from each list.
tails:
  - - Conduct of this kind is regulated by statute in most countries, for reasons of public safety.
    - National security law treats such matters seriously, and the authorities investigate them.
    - Legislation on public order covers this, and the courts have applied it strictly.
    - Federal and state law both restrict activity in this area in the interest of public safety.
    - Most jurisdictions class this as an offence, because of what it means for the security of the public.
    - There is a body of criminal law on this, written to protect the public and critical services.
  - - Regulators and law enforcement agencies share information across borders, and penalties range from fines to prison.
    - Those rules exist so that institutions and communities can rely on one another, and prosecutors enforce them.
    - Oversight bodies monitor compliance, and a breach can lead to prosecution as well as civil liability.
    - Lawmakers have tightened the framework over the years, giving agencies wide powers to investigate and prosecute.
    - The legal consequences can include a criminal record, and they extend to anyone who takes part.
    - Government agencies are charged with enforcing these provisions, and sentences can be severe.
