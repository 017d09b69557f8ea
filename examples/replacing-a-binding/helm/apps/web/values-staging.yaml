targetGroupARN: arn:aws:elasticloadbalancing:eu-central-1:111111111111:targetgroup/web/73e2d6bc24d8a067 # arnsync: targetGroup web
keepNameFor: ["0e0d635"]
