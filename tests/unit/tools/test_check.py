import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from netsteward.process.controllers import build_controllers
from netsteward.process.roles import RUN
from netsteward.tools.check.faults import RESOURCES
from tests.support.config_maps import config_map
from tests.support.tools import firewall, report, rule, tool

FAULTY = """\
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: netsteward.dev/v1alpha1
kind: ClusterFirewall
metadata: {name: ssh}
spec:
  clusterRules:
    - name: office  # caf\u00e9
      action: Allow
      source: [192.0.2.0/24]
"""
FINDING = {
    "severity": "error",
    "file": "<stdin>",
    "line": 12,
    "document": 2,
    "object": "ClusterFirewall ssh",
    "field": "spec.clusterRules[0].source",
    "message": "unknown field; did you mean sources?",
}


def findings(*objects, flags=(), code=1):
    text = yaml.safe_dump_all(objects)
    found = report("check", *flags, "-", stdin=text, code=code)["findings"]
    return [(each["severity"], each["field"], each["message"]) for each in found]


def test_a_fault_is_named_by_file_line_document_and_field():
    assert report("check", "-", stdin=FAULTY, code=1) == {
        "valid": False,
        "checked": 1,
        "passedOver": 1,
        "findings": [FINDING],
        "diff": None,
    }
    assert tool("check", "-", stdin=FAULTY, code=1).stdout.splitlines() == [
        "FILE        DOCUMENT               FIELD                        PROBLEM",
        "<stdin>:12  2 ClusterFirewall ssh  spec.clusterRules[0].source  "
        "error: unknown field; did you mean sources?",
        "1 object checked: 1 error, 0 warnings; 1 other passed over",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        FAULTY.encode("utf-8-sig"),
        FAULTY.replace("\n", "\r\n").encode("utf-16"),
        FAULTY.encode("latin-1"),
        FAULTY.replace("\n", " \r\n").encode(),
        FAULTY.replace("\n", "\r").encode(),
        FAULTY.replace("---\n", "\ufeff--- # joined\n").encode(),
        (FAULTY + "---\n# nothing\n---\n...\n").encode(),
        FAULTY.rstrip().encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert report("check", "-", stdin=saved, code=1)["findings"] == [FINDING]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("kind: A\nspec:\n\tmode: B\n", "with a tab", 3),
        ("kind: A\nspec:\n\xa0\xa0mode: B\n", "no-break space", 3),
        ("kind:\xa0A\nspec: {}\n", "no-break space", 1),
        ("kind:\xa0A\nspec:\xa0B\n", "no-break space", 1),
        ("spec:\n  rules:\n  -\xa0name: a\n", "no-break space", 3),
        ("```yaml\nkind: A\n```\n", "Markdown fence", 1),
        ("kind: A\n```\n", "Markdown fence", 2),
    ],
)
def test_what_pasting_leaves_in_a_file_is_named(text, cause, line):
    (finding,) = report("check", "-", stdin=text.encode(), code=1)["findings"]
    assert cause in finding["message"]
    assert finding["line"] == line


def test_the_same_characters_within_a_value_are_text():
    text = "kind: A\nnote: Voir:\xa0ici\nbody: |\n  ```\n  \xa0\tx\n  ```\n"
    assert report("check", "-", stdin=text.encode())["findings"] == []


def test_lists_json_streams_and_folders(tmp_path):
    bad = firewall("a", rule("r", "Drop"))
    bad["metadata"]["annotations"] = {"note": "\U0001f525"}
    bare = {"metadata": bad["metadata"], "spec": bad["spec"]}
    typed = {"apiVersion": bad["apiVersion"], "kind": "ClusterFirewallList", "items": [bare]}
    for name, text in {
        "list.yml": yaml.safe_dump({"kind": "List", "items": ["text", bad]}),
        "sub/stream.json": json.dumps(firewall("b"), indent="\t") + json.dumps(bad),
        "sub/typed.JSON": json.dumps(typed),
        "notes.txt": "{",
        "chart/Chart.yaml": "name: chart",
        "chart/templates/a.yaml": "{{- if .Values.a }}",
        ".git/hidden.yaml": "{",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = report("check", tmp_path, code=1)["findings"]
    assert [(Path(each["file"]).name, each["document"], each["field"]) for each in found] == [
        ("list.yml", 1, "items[1].spec.clusterRules[0].action"),
        ("stream.json", 2, "spec.clusterRules[0].action"),
        ("typed.JSON", 1, "items[0].spec.clusterRules[0].action"),
    ]


_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("a: 1\n\tb: 2", "not valid YAML", id="tab"),
        pytest.param("a: \x1b[2J", "not valid YAML", id="control character"),
        pytest.param("name: {{ .Values.name }}", "unrendered template", id="template"),
        pytest.param("[" * 1000, "nested more than 100 deep", id="deep"),
        pytest.param("a: &a [*a]", "follows no complete anchor", id="cycle"),
        pytest.param(_ALIASES, "aliases stand for more than", id="aliases"),
        pytest.param("a\0", "not text", id="binary"),
    ],
)
def test_an_unreadable_file_is_one_fault_and_the_others_are_still_checked(tmp_path, text, cause):
    (tmp_path / "good.yaml").write_text(yaml.safe_dump(firewall("a")))
    result = report("check", "-", tmp_path, stdin=text, code=1)
    (finding,) = result["findings"]
    assert cause in finding["message"]
    assert result["checked"] == 1


def test_a_missing_file_and_an_empty_folder_are_faults(tmp_path):
    found = report("check", tmp_path, tmp_path / "gone.yaml", code=1)["findings"]
    assert [each["message"] for each in found] == [
        "holds no YAML or JSON file",
        "cannot read it: No such file or directory",
    ]


def test_what_only_the_controller_would_refuse_is_a_fault_too():
    ((_, field, cause),) = findings(firewall("a", rule("r", ports=["90-80"])))
    assert (field, "rising range" in cause) == ("spec.clusterRules[0].ports[0]", True)
    cache = RESOURCES["NodeLocalDNS"].kind.type_meta | {"metadata": {"name": "a"}}
    assert findings(cache, code=0) == []
    assert findings(cache | {"spec": {"channel": "nightly"}})[0][:2] == ("error", "spec.channel")


def test_an_object_that_is_nearly_ours_is_not_passed_over_in_silence():
    ours = firewall("a")
    assert findings(ours | {"apiVersion": "netsteward.dev/v1"}) == [
        ("error", "apiVersion", "must be netsteward.dev/v1alpha1")
    ]
    assert "did you mean ClusterFirewall?" in findings(ours | {"kind": "ClusterFirewal"})[0][2]
    assert findings(ours | {"apiVersion": "example.com/v1"}, code=0)[0][0] == "warning"


@pytest.mark.parametrize(
    ("api_version", "typed", "meant"),
    [
        ("netbird.io/v1alpha1", "NetworkEgres", "NetworkEgress"),
        ("addons.x-k8s.io/v1alpha1", "NodeLocalDNS.", "NodeLocalDNS"),
        ("v1", "Configmap", "ConfigMap"),
        ("v1", "\uff23onfig\uff2dap", "ConfigMap"),
        ("netbird.io/v1alpha1", "NetworkRouter", None),
        ("addons.x-k8s.io/v1alpha1", "CoreDNS", None),
        ("v1", "ConfigMap", None),
    ],
)
def test_in_a_group_that_we_share_only_a_near_miss_is_a_fault(api_version, typed, meant):
    body = {"apiVersion": api_version, "kind": typed, "metadata": {"name": "a"}}
    fault = "error", "kind", f"{typed!r} is not a known kind; did you mean {meant}?"
    assert findings(body, code=1 if meant else 0) == ([fault] if meant else [])


def test_the_dns_config_map_is_known_by_name_and_judged_with_the_given_flags():
    data = {"stubDomains": '{"corp.test": ["::1"]}', "upstreamNameServers": "[]"}
    assert findings(config_map("kube-system", "kube-dns", data), code=0) == [
        ("warning", "data.upstreamNameServers", "is ignored; did you mean upstreamNameservers?")
    ]
    other = config_map("a", "b", {"stubDomains": data["stubDomains"]})
    assert findings(other, flags=["--cluster-domain=corp.test"], code=0) == []
    ((_, field, cause),) = findings(
        other, flags=["--cluster-domain=corp.test", "--dns-config-map=a/b"]
    )
    assert (field, "within the cluster domain" in cause) == ("data.stubDomains", True)
    assert findings(other, flags=["--cluster-domain-aliases=corp.test", "--dns-config-map=a/b"])
    assert findings(config_map(None, "kube-dns", {"stubDomains": {"a": ["::1"]}})) == [
        ("error", "data.stubDomains", "must be of type string, not object")
    ]


def test_a_rule_is_shadowed_only_if_it_is_on_every_node_that_it_selects():
    edge = {"nodeSelector": {"role": "edge"}}
    rules = [
        rule("edge", ports=["80-90"], **edge),
        rule("everywhere", ports=[80]),
        rule("hidden", "Allow", ports=[85], nodeSelector={"role": "edge", "zone": "a"}),
        rule("mixed", sources=["::1"], destinations=["192.0.2.1"]),
        rule("late", "Allow", ports=[443], **edge),
    ]
    first = firewall("first", rule("tls", ports=[443]), priority=1)
    audit = firewall("audit", rule("all"), priority=0, mode="Audit")
    found = findings(firewall("web", *rules), first, audit, code=0)
    assert [(field[-3:], cause.split(", ")[0].split(":")[0]) for _, field, cause in found] == [
        ("[2]", "rule hidden is shadowed by web/edge"),
        ("[3]", "rule mixed matches no packet"),
        ("[4]", "rule late is shadowed by first/tls"),
    ]


def test_text_that_silently_widens_a_rule_is_warned_of():
    text = FAULTY.replace("source: [192.0.2.0/24]", "nodeSelector: {edge: }\n      action: Deny")
    found = report("check", "-", stdin=text)["findings"]
    assert [(each["line"], each["message"][:14]) for each in found] == [
        (12, "has no value, "),
        (13, "is given twice"),
    ]


def test_users_text_cannot_drive_the_terminal():
    text = json.dumps(firewall("a\x1b[2J\x9b\nforged"))
    for form in ("text", "json"):
        lines = tool("check", "-o", form, "-", stdin=text, code=1).stdout.split("\n")
        assert all(line.isprintable() and not line.startswith("forged") for line in lines)


_ANYTHING = st.recursive(
    st.sampled_from([None, 1, "", "List", "ConfigMap", "kube-dns", "ClusterFirewall", "v1"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["apiVersion", "kind", "metadata", "name", "items", "data", "spec"]),
            inner,
        )
    ),
)


@given(_ANYTHING, st.sampled_from([firewall("a"), config_map(None, "kube-dns", {}), {}]))
def test_any_shape_gives_a_report(shape, base):
    text = json.dumps(base | shape if isinstance(shape, dict) else shape)
    result = tool("check", "-ojson", "-", stdin=text, code=None)
    assert json.loads(result.stdout)["valid"] == (result.exit_code == 0)


def test_every_kind_of_every_controller_is_checked_and_the_shipped_files_pass():
    crds = {crd for controller in build_controllers(RUN.parse([])) for crd in controller.crds}
    assert crds == set(RESOURCES.values())
    result = report("check", Path(__file__).parents[3] / "config")
    assert result["findings"] == []
    assert result["checked"] >= 3
