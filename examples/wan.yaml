version: 1
name: six routers with a daily rhythm
description: The demands are synthetic, a sine wave for each pair with some noise.
topology: {file: wan-links.csv}
demands_file: wan-demands.csv
