{
  "jobs": [
    {
      "hosts": [
        "h1",
        "h5"
      ],
      "name": "a",
      "steps": [
        {
          "compute": "100ms"
        },
        {
          "allreduce": {
            "size": "1GB"
          }
        }
      ]
    },
    {
      "hosts": [
        "h2",
        "h6"
      ],
      "name": "b",
      "steps": [
        {
          "compute": "50ms"
        },
        {
          "allreduce": {
            "size": "1GB"
          }
        }
      ]
    },
    {
      "hosts": [
        "h3",
        "h7"
      ],
      "name": "c",
      "steps": [
        {
          "compute": "20ms"
        },
        {
          "allreduce": {
            "size": "2GB"
          }
        }
      ]
    },
    {
      "hosts": [
        "h13",
        "h14",
        "h15",
        "h16"
      ],
      "name": "summed",
      "steps": [
        {
          "compute": "20ms"
        },
        {
          "allreduce": {
            "size": "1GB"
          }
        }
      ]
    },
    {
      "hosts": [
        "h8",
        "h12"
      ],
      "name": "d",
      "steps": [
        {
          "compute": "300ms"
        },
        {
          "allreduce": {
            "size": "100MB"
          }
        }
      ]
    }
  ],
  "version": 1
}