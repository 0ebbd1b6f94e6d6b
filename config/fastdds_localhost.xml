<?xml version="1.0" encoding="UTF-8"?>
<!-- ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST, without the shared memory that it would bring. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <maxInitialPeersRange>32</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="gems" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <builtin>
          <!-- A newcomer may miss the one reply that it gets. This lets nodes that start together meet at once. -->
          <discovery_config>
            <initialAnnouncements>
              <count>30</count>
              <period><sec>0</sec><nanosec>100000000</nanosec></period>
            </initialAnnouncements>
          </discovery_config>
          <!-- A unicast locator of its own keeps Fast DDS from adding the multicast one. -->
          <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
          <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
