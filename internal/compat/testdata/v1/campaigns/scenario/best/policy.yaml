version: 1
policy: pinning
judging_effort: 0.6269635038101115
