# arnsync: loadBalancer tag:service.k8s.aws/stack=db/postgres-nlb tag:elbv2.k8s.aws/cluster={environment}
nlb_arn = ""

consumers = ["arn:aws:iam::333333333333:root"]
