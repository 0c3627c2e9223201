#include "docker/container_spec.hpp"

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "docker/host_files.hpp"
#include "docker/spec_steps.hpp"
#include "support/scratch_directory.hpp"

namespace berth::docker {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Spec : public ::testing::Test {
 protected:
  // `keys` are members of a JSON object, beside the image.
  Result<ContainerSpec> make(const std::string& keys) {
    launch.config = {R"({"image":"redis:7")" + (keys.empty() ? "" : "," + keys) + "}"};
    return container_spec(options, launch);
  }

  CreateRequest request(const std::string& keys = "") {
    const Result<ContainerSpec> spec = make(keys);
    EXPECT_TRUE(spec) << spec.error().message;
    return spec ? create_request(*spec, {.network_container = "pause"}) : CreateRequest();
  }

  HostConfig host(const std::string& keys = "") { return request(keys).host_config; }

  std::string refusal(const std::string& keys) {
    const Result<ContainerSpec> spec = make(keys);
    return spec ? "(accepted)" : spec.error().message;
  }

  Options options;
  drivers::Launch launch{.task = "web",
                         .origin = {.alloc_id = "a1", .job_name = "shop", .group = "front"},
                         .env = {{"NOMAD_PORT_db", "2000"}},
                         .alloc_root = "/data/a1",
                         .limits = {.cpu_mhz = 500, .node_cpu_mhz = 4000, .node_cores = 2, .memory_mb = 64}};
};

TEST_F(Spec, SendsOnlyWhatIsSet) {
  EXPECT_EQ(
      request_body(request(R"("command":"run","args":["a b",5])")),
      R"({"Image":"redis:7","Cmd":["run","a b","5"],"Env":["NOMAD_PORT_db=2000"],)"
      R"("Labels":{"com.hashicorp.nomad.alloc_id":"a1"},"HostConfig":{"Binds":["/data/a1/alloc:/alloc",)"
      R"("/data/a1/web/local:/local","/data/a1/web/secrets:/secrets"],"Memory":67108864,)"
      R"("MemorySwap":67108864,"MemorySwappiness":0,"CpuShares":500,"CapDrop":["NET_RAW"],)"
      R"("LogConfig":{"Type":"json-file","Config":{"max-file":"2","max-size":"2m"}}}})");
}

TEST_F(Spec, RefusalsNameTheField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("privileged":true)", "config.privileged needs allow_privileged"},
      {R"("pid_mode":"host")", R"(config.pid_mode = "host" needs allow_privileged)"},
      {R"("ipc_mode":"container:x")", "needs allow_privileged"},
      {R"("cap_add":["chown","CAP_SYS_ADMIN"])", R"(lacks "sys_admin")"},
      {R"("cap_add":["ALL"])", R"(lacks "all")"},
      {R"("runtime":"runsc")", "allow_runtimes"},
      {R"("volumes":["local:/a","/etc:/b"])", "config.volumes[1]"},
      {R"("volumes":["../../a10:/b"])", "outside the allocation's directory"},
      {R"("volumes":["/data/a10:/b"])", "outside the allocation's directory"},
      {R"("volumes":["nowhere"])", "is not SOURCE:"},
      {R"("volume_driver":"local")", "config.volume_driver"},
      {R"("mount":[{"target":"/a","source":"named"}])", "config.mount[0]: it is a volume"},
      {R"("mounts":[{"type":"bind","target":"/a","source":"/"}])", "config.mounts[0]"},
      {R"("mount":[{"type":"tmpfs","target":"/a","tmpfs_options":[{"size":"big"}]}])",
       "config.mount.tmpfs_options.size"},
      {R"("load":"../../../x.tar")", "config.load"},
      {R"("ports":["http"])", R"(no port "http")"},
      {R"("ports":["8080:80"])", "list the labels"},
      {R"("cap_add":["NET_ADMN"])", R"(is not a Linux capability; did you mean "net_admin"?)"},
      {R"("port_map":[{"db":6379}])", "config.port_map maps only"},
      {R"("ulimit":{"nofile":"1:x"})", "config.ulimit"},
      {R"("memory_hard_limit":32)", "config.memory_hard_limit"},
      {R"("cpu_hard_limit":true,"cpu_cfs_period":5)", "config.cpu_cfs_period"},
      {R"("image_pull_timeout":"soon")", "config.image_pull_timeout"},
      {R"("image":"a/../../containers/x")", "is no image name"},
      {R"("image":"redis:")", "is no image name"},
  };
  for (const auto& [keys, expected] : cases) {
    EXPECT_THAT(refusal(keys), HasSubstr(expected));
  }
}

TEST_F(Spec, CapabilitiesStayWithinWhatIsAllowed) {
  options.allow_caps = {" CAP_CHOWN", "net_admin", "kill"};
  const HostConfig narrow = host(R"("cap_add":["Net_Admin"],"cap_drop":["kill"])");
  EXPECT_THAT(narrow.cap_add, ElementsAre("NET_ADMIN"));
  EXPECT_EQ(narrow.cap_drop.size(), 13);
  EXPECT_THAT(narrow.cap_drop, Not(Contains("CHOWN")));
  EXPECT_THAT(host(R"("cap_add":["chown"],"cap_drop":["all"])").cap_drop, ElementsAre("ALL"));
  options.allow_caps = {"ALL"};
  EXPECT_THAT(host(R"("cap_add":["all"])").cap_drop, IsEmpty());
}

TEST_F(Spec, MemoryMaxMakesMemoryAReservation) {
  launch.limits.memory_max_mb = 256;
  EXPECT_EQ(host().memory, 256 << 20);
  EXPECT_EQ(host().memory_swap, 256 << 20);
  EXPECT_EQ(host().memory_reservation, 64 << 20);
  EXPECT_EQ(host(R"("memory_hard_limit":512)").memory, 512 << 20);
  launch.limits.memory_max_mb = -1;
  EXPECT_EQ(host().memory, 0);
  EXPECT_EQ(host().memory_reservation, 64 << 20);
}

TEST_F(Spec, SwappinessIsOnlyForCgroupVersion1) {
  EXPECT_EQ(host().memory_swappiness, 0);
  EXPECT_FALSE(create_request(*make(""), {.has_unified_cgroups = true}).host_config.memory_swappiness);
}

TEST_F(Spec, CpuLimits) {
  EXPECT_EQ(host(R"("cpu_hard_limit":"true")").cpu_quota, 25'000);
  launch.limits.shared_cores = {0, 3};
  EXPECT_EQ(host().cpuset_cpus, "0,3");
  EXPECT_TRUE(make("")->follows_shared_cores);
  EXPECT_FALSE(make(R"("cpuset_cpus":"0-1")")->follows_shared_cores);
  launch.limits.cores = {1};
  EXPECT_EQ(host().cpuset_cpus, "1");
  launch.limits.cpu_mhz = launch.limits.node_cpu_mhz = 1'000'000;
  EXPECT_EQ(host().cpu_shares, 262'144);
}

TEST_F(Spec, PidsLimitIsTheNodesAtMost) {
  options.pids_limit = 10;
  EXPECT_EQ(host(R"("pids_limit":-1)").pids_limit, 10);
  EXPECT_THAT(refusal(R"("pids_limit":11)"), HasSubstr("at most 10"));
}

TEST_F(Spec, MountsAndLabels) {
  options.selinux_label = "z";
  options.extra_labels = {"task*"};
  launch.mounts = {{"/srv/db", "/db", true, drivers::Mount::Propagation::host_to_task}};
  const CreateRequest made = request(R"("volumes":["local/conf/:/etc/x:ro"],"labels":[{"a":"b"}])");
  EXPECT_THAT(made.host_config.binds, Contains("/data/a1/web/local/conf:/etc/x:ro,z"));
  EXPECT_THAT(request_body(made),
              HasSubstr(R"({"Type":"bind","Source":"/srv/db","Target":"/db","ReadOnly":true,)"
                        R"("BindOptions":{"Propagation":"rslave"}})"));
  EXPECT_EQ(made.labels.at("com.hashicorp.nomad.task_group_name"), "front");
  EXPECT_EQ(made.labels.size(), 4);
}

TEST_F(Spec, PublishesPorts) {
  launch.network.group_ports = {{.label = "http", .value = 3000, .to = 80, .host_ip = "10.0.0.1"},
                                {"idle", 3001}};
  launch.network.task_ports = {{.label = "db", .value = 2000, .host_ip = "10.0.0.1"}};
  const CreateRequest made = request(R"("ports":["http","http"],"port_map":[{"db":6379}])");
  const auto& bindings = made.host_config.port_bindings;
  EXPECT_EQ(bindings.size(), 4);
  EXPECT_EQ(bindings.at("80/udp").size(), 1);
  EXPECT_EQ(bindings.at("6379/tcp").at(0).host_port, "2000");
  EXPECT_THAT(made.env, ElementsAre("NOMAD_PORT_db=6379"));
  EXPECT_THAT(request_body(made), HasSubstr(R"("80/tcp":{})"));
  EXPECT_THAT(host(R"("ports":["http"],"network_mode":"host")").port_bindings, IsEmpty());
}

TEST_F(Spec, InTheAllocationsNetworkNamesComeInFiles) {
  const testing::ScratchDirectory root;
  root.write("hosts", "127.0.0.1 localhost");
  launch.alloc_root = root.path();
  launch.network = {.namespace_path = "/ns", .hosts_file = root / "hosts", .group_ports = {{"http", 3000}}};
  const std::string keys = R"("ports":["http"],"dns_servers":["10.0.0.2"],"extra_hosts":["db:[::1]"])";
  const HostConfig made = host(keys);
  EXPECT_EQ(made.network_mode, "container:pause");
  EXPECT_TRUE(made.port_bindings.empty() && made.dns.empty() && made.extra_hosts.empty());

  ASSERT_TRUE(with_host_files(*make(keys)));
  ASSERT_EQ(made.mounts.size(), 2);
  EXPECT_EQ(*read_small_file(made.mounts[0].source), "nameserver 10.0.0.2\n");
  EXPECT_EQ(*read_small_file(made.mounts[1].source), "127.0.0.1 localhost\n::1 db\n");
  EXPECT_THAT(refusal(R"("hostname":"x")"), HasSubstr("set hostname in the group's network"));
}

TEST_F(Spec, InANetworkOfTheEngineNamesAreTheEngines) {
  launch.network = {.namespace_path = "/ns", .resolv_conf = "/resolv.conf", .dns = DnsConfig{{"10.0.0.2"}}};
  const HostConfig made = host(R"("network_mode":"backend")");
  EXPECT_TRUE(made.mounts.empty());
  EXPECT_THAT(made.dns, ::testing::ElementsAre("10.0.0.2"));
}

TEST_F(Spec, ALinkCannotLeadABindOutside) {
  const testing::ScratchDirectory scratch;
  scratch.write("a1/web/local/file", "");
  scratch.write("elsewhere/file", "");
  launch.alloc_root = scratch / "a1";
  std::filesystem::create_symlink("../../../elsewhere", scratch / "a1/web/local/out");
  std::filesystem::create_symlink("file", scratch / "a1/web/local/in");
  EXPECT_TRUE(check_binds(*make(R"("volumes":["local/in:/a","local/new/dir:/b"])")));
  for (const std::string source : {"local/out", "local/out/new/dir"}) {
    const Status checked = check_binds(*make(R"("volumes":[")" + source + R"(:/a"])"));
    ASSERT_FALSE(checked);
    EXPECT_EQ(checked.error(),
              invalid("config.volumes[0]: the path leads out of the allocation's directory"));
  }
}

// The engine would create the first source, and the link would then lead out.
TEST_F(Spec, ABindCannotGoThroughALinkThatLeadsNowhereYet) {
  const testing::ScratchDirectory scratch;
  scratch.write("a1/web/local/file", "");
  launch.alloc_root = scratch / "a1";
  std::filesystem::create_symlink("later/../../../..", scratch / "a1/web/local/link");
  for (const std::string source : {"local/link", "local/link/below"}) {
    const Status checked = check_binds(*make(R"("volumes":["local/later:/a",")" + source + R"(:/b"])"));
    ASSERT_FALSE(checked);
    EXPECT_EQ(checked.error(), invalid("config.volumes[1]: the path has a link that leads nowhere"));
  }
}

TEST_F(Spec, TheWholeAllocationIsBoundOnlyToRead) {
  const testing::ScratchDirectory scratch;
  scratch.write("a1/web/local/file", "");
  launch.alloc_root = scratch / "a1";
  std::filesystem::create_symlink("../..", scratch / "a1/web/local/up");
  EXPECT_TRUE(check_binds(*make(R"("volumes":["..:/a:ro","../new:/b",".:/c"])")));
  EXPECT_TRUE(check_binds(*make(R"("mount":[{"type":"bind","source":"..","target":"/a","readonly":true}])")));
  for (const char* keys : {R"("volumes":["..:/a"])", R"("volumes":["local/up:/a:rw"])",
                           R"("mount":[{"type":"bind","source":"../","target":"/a"}])"}) {
    const Status checked = check_binds(*make(keys));
    ASSERT_FALSE(checked) << keys;
    EXPECT_THAT(checked.error().message, HasSubstr("only read-only"));
  }
}

TEST_F(Spec, ASeccompProfileIsReadFromItsFile) {
  const testing::ScratchDirectory root;
  root.write("web/local/good", R"({ "defaultAction": "SCMP_ACT_LOG" })");
  root.write("web/local/bad", R"({"password": "hunter2"})");
  launch.alloc_root = root.path();
  EXPECT_THAT(
      with_host_files(*make(R"("security_opt":["seccomp=local/good"])"))->request.host_config.security_opt,
      ElementsAre(R"(seccomp={"defaultAction":"SCMP_ACT_LOG"})"));
  EXPECT_THAT(with_host_files(*make(R"("security_opt":["seccomp=local/bad"])")).error().message,
              Not(HasSubstr("hunter2")));
}

TEST_F(Spec, PodmanKeysAreTranslated) {
  options = default_options(Flavor::podman);
  const CreateRequest made = request(R"("image":"docker://redis","entrypoint":"/go","working_dir":"/w",
      "devices":["/dev/a:r"],"tmpfs":["/var:size=1m"],"shm_size":"1.5k","memory_swap":"-1",
      "network_mode":"task:db","selinux_opts":["disable"],"init":true,"init_path":"/sbin/tini")");
  EXPECT_EQ(made.image, "redis");
  EXPECT_THAT(made.entrypoint, ElementsAre("/run/berth-init", "--", "/go"));
  EXPECT_EQ(made.host_config.devices.at(0).path_in_container, "/dev/a");
  EXPECT_EQ(made.host_config.tmpfs.at("/var"), "size=1m");
  EXPECT_EQ(made.host_config.shm_size, 1536);
  EXPECT_EQ(made.host_config.memory_swap, -1);
  EXPECT_EQ(made.host_config.memory_swappiness, std::nullopt);
  EXPECT_EQ(made.host_config.network_mode, "container:db-a1");
  EXPECT_EQ(make(R"("image":"oci-archive:local/a.tar")")->image.archive, "web/local/a.tar");
  EXPECT_THAT(refusal(R"("socket":"other")"), HasSubstr("config.socket"));
  EXPECT_THAT(refusal(R"("work_dir":"/")"), HasSubstr("podman has no option"));
}

TEST(ContainerName, KeepsTasksApart) {
  EXPECT_EQ(container_name("web_1.a", "id"), "web_1.a-id");
  EXPECT_NE(container_name("a b", "id"), container_name("a+b", "id"));
  EXPECT_THAT(container_name("-é", "id"), ::testing::MatchesRegex("[a-z][a-z0-9_-]*"));
}

}  // namespace
}  // namespace berth::docker
