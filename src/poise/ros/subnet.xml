<?xml version="1.0" encoding="UTF-8"?>
<!--
Fast DDS sends no datagram larger than an Ethernet frame. If IP split a plan instead, the remains
of those that lost a piece would fill Linux's reassembly buffer, and stop all plans for 30 seconds.
-->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="poise" is_default_profile="true">
    <rtps>
      <propertiesPolicy>
        <properties>
          <property>
            <name>fastdds.max_message_size</name>
            <value>1400</value>
          </property>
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
