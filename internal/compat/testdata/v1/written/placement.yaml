version: 1
policy: placement
learn: false
gap_price: 0.02
care: 3
shortlist: 2
searching_effort: 0.3
judging_effort: 0.05
