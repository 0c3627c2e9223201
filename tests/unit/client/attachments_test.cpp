#include <string>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/network_hook.hpp"
#include "fakes.hpp"

// What an allocation asks of networks and host volumes.
namespace berth::client::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

Result<NetworkRequest> request_for(NetworkResource network, const Settings& settings = {}) {
  TaskGroup group = group_of(make_alloc("a1", "service", {make_task()}));
  group.networks = {std::move(network)};
  Allocation alloc = make_alloc("a1", "service", std::move(group));
  alloc.allocated_resources = share(AllocatedResources{
      .shared = {.ports = {{"http", 20000, 80, "10.0.0.1"}, {"admin", 20001, 0, "127.0.0.1"}}}});
  const Variables variables{.node = {{"attr.unique.network.ip-address", "10.0.0.1"}, {"meta.odd", "a;b c"}},
                            .env = {{"NOMAD_ALLOC_INDEX", "3"}}};
  return network_request(alloc, variables, settings);
}

TEST(NetworkRequest, ResolvesVariablesAndMapsPorts) {
  const NetworkResource network{.mode = "bridge",
                                .dns = DnsConfig{.servers = {"${attr.unique.network.ip-address}"}},
                                .hostname = "web-${NOMAD_ALLOC_INDEX}"};
  const Result<NetworkRequest> request = request_for(network);
  ASSERT_TRUE(request);
  EXPECT_EQ(request->hostname, "web-3");
  EXPECT_EQ(request->dns->servers, StringList{"10.0.0.1"});
  EXPECT_TRUE(request->ports ==
              (List<PortMapping>{{"http", 20000, 80, ""}, {"admin", 20001, 20001, "127.0.0.1"}}));
  EXPECT_EQ(request_for(network, {.map_ports_on_all_addresses = false})->ports[0].host_ip, "10.0.0.1");
}

TEST(NetworkRequest, NamesTheFieldThatCannotBeUsed) {
  const std::pair<NetworkResource, const char*> cases[] = {
      {{.dns = DnsConfig{.servers = {"${meta.dns}"}}}, "network.dns.servers refers to \"${meta.dns}\""},
      {{.dns = DnsConfig{.searches = {"${meta.odd}"}}}, "not one word"},
      {{.mode = "none", .hostname = "${meta.odd}"}, "not a host name"},
      {{.mode = "cni/a", .cni = CniConfig{{{"K", "${meta.odd}"}}}}, "semicolon"},
  };
  for (const auto& [network, words] : cases) {
    const Result<NetworkRequest> request = request_for(network);
    EXPECT_THAT(request ? "accepted" : request.error().message, HasSubstr(words));
  }
}

Allocation writer(const std::string& id, const std::string& task_name) {
  Task task = make_task(task_name);
  task.volume_mounts = {{.volume = "v", .destination = "${NOMAD_TASK_DIR}/db/"}};
  Allocation alloc = make_alloc(id, "service", {std::move(task)});
  alloc.allocated_resources = share(AllocatedResources{
      .shared = {.volumes = {{.request = "v", .name = "data", .writes = true, .sole_writer = true}}}});
  return alloc;
}

TEST(HostVolumes, AWriterWaitsForOneThatTheServerHasGivenUp) {
  World world;
  world.host.view = drivers::FileView::chroot;
  world.host.stubborn = {"old"};
  world.node.host_volumes["data"] = {.name = "data", .path = "/srv/data"};
  ASSERT_TRUE(world.boot());
  world.server.assign(writer("a1", "old"));
  world.run();
  ASSERT_THAT(world.host.process("old").launch.mounts, SizeIs(1));
  EXPECT_EQ(world.host.process("old").launch.mounts[0].task_path, "/local/db");

  world.crash();
  world.server.stop("a1");
  world.server.assign(writer("a2", "new"));
  ASSERT_TRUE(world.boot());
  world.run(1s);
  EXPECT_EQ(world.host.alive(), std::vector<std::string>{"old"});
  world.crash();
  ASSERT_TRUE(world.boot());
  world.run(1s);
  EXPECT_EQ(world.event_types("new", "a2"), (std::vector<std::string>{"Received", "Host Volume"}));
  EXPECT_THAT(world.task("new", "a2").events.back().message, HasSubstr("allocation a1 to stop"));
  world.run(1min);
  EXPECT_EQ(world.host.alive(), std::vector<std::string>{"new"});
}

TEST(HostVolumes, AWriterWhoseRecordIsLostFailsWithoutWaitingForARival) {
  World world;
  world.host.view = drivers::FileView::chroot;
  world.node.host_volumes["data"] = {.name = "data", .path = "/srv/data"};
  ASSERT_TRUE(world.boot());
  world.server.assign(writer("a1", "main"));
  world.run();
  Allocation unrecorded = writer("a2", "other");
  unrecorded.client_status = ClientStatus::running;
  world.server.assign(std::move(unrecorded));
  world.run(1s);
  EXPECT_EQ(world.status("a2"), ClientStatus::failed);
  EXPECT_EQ(world.host.alive(), std::vector<std::string>{"main"});
}

TEST(HostVolumes, ATaskThatSeesTheHostsFilesCannotMount) {
  World world;
  ASSERT_TRUE(world.boot());
  world.server.assign(writer("a1", "main"));
  world.run();
  EXPECT_EQ(world.status(), ClientStatus::failed);
  EXPECT_THAT(to_json(world.task().events), HasSubstr("cannot mount volumes"));
}

}  // namespace
}  // namespace berth::client::testing
