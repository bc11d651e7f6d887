version: 1
policy: pinning
learn: false
balancing_effort: 0.5
favouring_effort: 2
judging_effort: 3
