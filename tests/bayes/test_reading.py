import numpy as np
import pytest

from neuroactr import BayesianNetwork, NeuroactrError, Node, load_network
from neuroactr.bayes.bif import parse_bif


def assert_holds(network, nodes):
    assert set(network.declared) == {node.name for node in nodes}
    for node in nodes:
        read = network.nodes[network.find(node.name)]
        assert list(read.states) == node.states
        for key, row in node.table.items():
            given = dict(zip(node.parents, key, strict=True))
            index = tuple(network.nodes[network.find(p)].states.index(given[p]) for p in read.parents)
            assert read.table[index].tolist() == pytest.approx(row)


def test_rows_are_placed_by_their_names(garden_file, garden):
    assert_holds(load_network(garden_file), garden)


def test_a_file_from_windows_reads_the_same(garden_file, garden, tmp_path):
    path = tmp_path / "GARDEN.BIF"
    path.write_bytes(garden_file.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert_holds(load_network(path), garden)


def test_the_older_dialect_has_quotes_no_commas_and_whole_tables():
    network = parse_bif("""
        network "Two, words" { property note = "a; b"; }  // a comment
        variable "light on" { type discrete[2] { "very true" "false" }; property position = (1, 2); }
        variable table { type discrete[3] { a lot, some, none }; }
        variable c { type discrete[2] { 0 1 }; }
        probability ( "light on" ) { table .3 7e-1; }
        probability ( table | "light on" ) { default 0.33 0.33 0.33; (very true) 1 /* sure */ 0 0; }
        probability ( c "light on" table ) { table .1 .2 .3 .4 .5 .6
                                                   .9 .8 .7 .6 .5 .4; }""")
    light, table, c = network.nodes
    assert (network.name, light.states, table.states[0]) == ("Two, words", ("very true", "false"), "a lot")
    assert table.table == pytest.approx(np.array([[1, 0, 0], [1 / 3] * 3]))
    assert c.table[:, :, 0] == pytest.approx(np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]))


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("( cloudy ) { table", "( cloudy | grass ) { default", 6, "a cycle: grass -> cloudy -> "),
        ("  (no) 0.5, 0.5;\n", "", 13, r"the row \(no\) of 'sprinkler' is missing"),
        ("(no) 0.5, 0.5", "(no) 0.5, 0.49", 15, r"the row \(no\) of 'sprinkler' sums to 0.99, not 1"),
        ("(no) 0.5, 0.5", "(no) 1.5, -0.5", 15, "outside 0 to 1"),
        ("(no) 0.5, 0.5", "(no) 0,1,0,0.5", 15, "each of its 2 states, and has 4"),
        ("(no) 0.5, 0.5", "(no) 0,5, 0,5", 15, "'0,5' has a decimal comma"),
        ("(no) 0.5, 0.5", "(no) 0.5, nan", 15, "'nan' is not a probability"),
        ("(no) 0.5, 0.5", "(yes) 0.5, 0.5", 15, "given twice, first on line 14"),
        ("(no) 0.5, 0.5", "(No) 0.5, 0.5", 15, "'cloudy' has no state 'No'. Did you mean 'no'"),
        ("(no) 0.5, 0.5", "(no, no) 0.5, 0.5", 15, r"one state of each parent \(cloudy\)"),
        ("(yes) 0.1, 0.9;", "(yes) 0.1, 0.9", 15, "expected ';' or probabilities, but found"),
        ("rain | cloudy", "rain | clouds", 17, "unknown variable 'clouds'. Did you mean 'cloudy'"),
        ("probability ( cloudy ) { table 0.4, 0.6; }", "", 3, "'cloudy' has no probability block"),
        ("probability ( rain |", "probability ( sprinkler |", 17, "a second probability block"),
        ("table 0.4, 0.6", "table 1", 12, "needs 2 probabilities, and has 1"),
        ("[ 3 ]", "[ 4 ]", 2, "is to have 4 states, and lists 3"),
        ("on, None }", "on, on }", 4, "the state 'on' twice"),
        ("variable rain", "variable grass", 5, "declared twice"),
        ("0.75;\n}", "0.75;", 19, "but the file ends"),
        ("variable rain", 'variable "rain', 5, "never closed"),
    ],
)
def test_a_fault_gets_its_line_and_cause(garden_file, old, new, line, cause):
    with pytest.raises(NeuroactrError, match=rf"^g.bif:{line}:\d+: .*{cause}"):
        parse_bif(garden_file.read_text().replace(old, new), "g.bif")


def test_python_takes_arrays_and_any_names():
    coin = Node("coin", [True, False], [0.25, 0.75])
    die = Node("die", range(3), np.array([[1, 0, 0], [0.2, 0.3, 0.5]]), "coin")
    network = BayesianNetwork([die, coin])
    assert network.observe({"die": 2, "coin": False}) == {1: 2, 0: 1}
    with pytest.raises(NeuroactrError, match=r"shape \(3, 2\), and needs \(2, 3\)"):
        BayesianNetwork([coin, Node("die", range(3), die.table.T, "coin")])
    with pytest.raises(NeuroactrError, match="unknown parent 'coin'"):
        BayesianNetwork([die])


def test_pgmpy_brings_its_objects_and_formats(garden_file, garden, tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    model = readwrite.BIFReader(str(garden_file)).get_model()
    assert_holds(load_network(model), garden)

    (tmp_path / "a.net").write_text("""net { }
        node a { label = "the node b"; states = ("very high" "(50%)"); }
        node b { states = ("x" "y"); }
        potential (a) { data = (0.3 0.7); }
        potential (b | a) { data = ((0.1 0.9)  % a = very high
                                    (0.6 0.4)); }""")
    (tmp_path / "a.xml").write_text("""<?xml version="1.0" encoding="ISO-8859-1"?>
        <BIF><NETWORK><NAME>n</NAME>
        <VARIABLE><NAME>a</NAME><OUTCOME>very high</OUTCOME><OUTCOME>(50%)</OUTCOME></VARIABLE>
        <VARIABLE><NAME>b</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME><PROPERTY>free</PROPERTY></VARIABLE>
        <DEFINITION><FOR>a</FOR><TABLE>0.3 0.7</TABLE></DEFINITION>
        <DEFINITION><FOR>b</FOR><GIVEN>a</GIVEN><TABLE>0.1 0.9 0.6 0.4</TABLE></DEFINITION>
        </NETWORK></BIF>""")
    first = Node("a", ["very high", "(50%)"], {(): [0.3, 0.7]})
    second = Node("b", ["x", "y"], {("very high",): [0.1, 0.9], ("(50%)",): [0.6, 0.4]}, ["a"])
    for name in ("a.net", "a.xml"):
        assert_holds(load_network(tmp_path / name), [first, second])


def test_xdsl_is_refused(tmp_path):
    (tmp_path / "a.xdsl").write_text("<smile/>")
    with pytest.raises(NeuroactrError, match="XDSL is not read"):
        load_network(tmp_path / "a.xdsl")
