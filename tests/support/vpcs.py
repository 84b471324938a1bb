"""VPCs in the emulator, as a team might already have them."""


def make_vpc(ec2, *subnets):
    """Each subnet is (zone letter, "public" | "nat" | "isolated"). Returns the ids."""
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
    ids = []
    for number, (zone, kind) in enumerate(subnets):
        cidr = f"10.9.{number}.0/24"
        subnet = ec2.create_subnet(VpcId=vpc, CidrBlock=cidr, AvailabilityZone=f"us-east-1{zone}")["Subnet"]
        ids.append(subnet["SubnetId"])
        if kind == "isolated":
            continue  # It falls back to the main route table.
        if kind == "public":
            target = {"GatewayId": ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]}
        else:
            gateway = ec2.create_nat_gateway(
                SubnetId=ids[0], AllocationId=ec2.allocate_address()["AllocationId"]
            )
            target = {"NatGatewayId": gateway["NatGateway"]["NatGatewayId"]}
        table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
        ec2.associate_route_table(RouteTableId=table, SubnetId=ids[-1])
    return vpc, ids
