<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS over UDP on 127.0.0.1 and nothing else: no multicast and no shared memory. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <!-- As many processes as ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST looks for. -->
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="poise" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>loopback</transport_id>
      </userTransports>
      <builtin>
        <discovery_config>
          <!-- By default, a missed announcement costs three seconds of start-up. -->
          <leaseAnnouncement>
            <sec>1</sec>
          </leaseAnnouncement>
        </discovery_config>
        <!-- A unicast locator of its own keeps Fast DDS from adding the multicast one. -->
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
      <propertiesPolicy>
        <properties>
          <!-- Fast DDS 3 can crash a node as it looks up types, which ROS 2 matches by name. -->
          <property>
            <name>fastdds.type_propagation</name>
            <value>registration_only</value>
          </property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
