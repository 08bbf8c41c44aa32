use tokio::time::advance;

use super::{elements, query, seconds};
use crate::{Aws, Group, Instance};

#[tokio::test(start_paused = true)]
async fn an_instance_that_ec2_does_not_know_fails_a_call_by_id_but_not_by_filter() {
    let aws = Aws::new();
    let late = Instance::new().id("i-2").unknown_to_ec2_for(seconds(5));
    aws.add_group(Group::new("web").instance(Instance::new().id("i-1")).instance(late));
    let by_id = "Action=DescribeInstances&InstanceId.1=i-1&InstanceId.2=i-2";
    let by_filter =
        "Action=DescribeInstances&Filter.1.Name=instance-id&Filter.1.Value.1=i-1&Filter.1.Value.2=i-2";
    assert_eq!(elements(&query(&aws, "ec2", by_id).await, "Code"), ["InvalidInstanceID.NotFound"]);
    assert_eq!(elements(&query(&aws, "ec2", by_filter).await, "instanceId"), ["i-1"]);
    advance(seconds(5)).await;
    assert_eq!(elements(&query(&aws, "ec2", by_id).await, "instanceId"), ["i-1", "i-2"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_changes_on_schedule_and_hides_its_warm_pool() {
    let aws = Aws::new();
    aws.add_group(Group::new("web").instance(Instance::new().lifecycle("Warmed:Stopped")));
    aws.after(seconds(5), |aws| {
        drop(aws.add_instance("web", Instance::new().id("i-1").lifecycle("Pending")))
    });
    aws.after(seconds(10), |aws| aws.update_instance("i-1", |instance| instance.lifecycle("InService")));
    for expected in [&[][..], &["Pending"], &["InService"]] {
        let groups = query(&aws, "autoscaling", "Action=DescribeAutoScalingGroups").await;
        assert_eq!(elements(&groups, "LifecycleState"), expected);
        advance(seconds(5)).await;
    }
    let pool = query(&aws, "autoscaling", "Action=DescribeWarmPool&AutoScalingGroupName=web").await;
    assert_eq!(elements(&pool, "LifecycleState"), ["Warmed:Stopped"]);
}
