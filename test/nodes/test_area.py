"""The area's topic and service, and two senders of velocities, through the real nodes."""

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry

from gems_control.nodes import topics
from gems_control.nodes.client.watch import Watch


def test_it_walks_only_while_the_scenes_person_and_everybody_else_lets_it(start, write):
    scene = write("people: {leaving: {position: [0, 3, 0], velocity: [0, 1.5, 0]}}")
    robot = start(mount="floor", mechanism="walk", scene=str(scene))
    client = robot.client
    truth = client.collect(Odometry, topics.ODOMETRY)

    def way(seconds):
        robot.log.run(0.1)
        before = truth[-1].pose.pose.position.x
        for _ in range(round(seconds / 0.05)):
            client.send_velocity(0.3)
            robot.log.run(0.05)
        return truth[-1].pose.pose.position.x - before

    with Watch(client.node, robot.robot.joint_names) as watch:

        def said(words):
            return lambda: any(words in r.text for r in watch.reports() if r.subject == "people")

        assert client.declare_clear(False) == "not clear"
        client.wait("the gate's reason", said("declared not to be clear"))
        assert abs(way(1.5)) < 0.02
        client.declare_clear(True)
        client.wait("the person to leave", said("ok"))
    assert way(2) > 0.1

    other = client.node.create_publisher(TwistStamped, topics.VELOCITY, 10)
    client.wait("vmc to hear the other sender", other.get_subscription_count)
    for _ in range(70):
        other.publish(TwistStamped())
        client.send_velocity(0.3)
        robot.log.run(0.05)
    assert abs(truth[-1].twist.twist.linear.x) < 0.05
    assert client.gate_state == "running"
