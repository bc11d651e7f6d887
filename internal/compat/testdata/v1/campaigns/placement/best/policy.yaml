version: 1
policy: placement
care: 2.383508516510483
