//! One small file in each text format, with its expected graph. Other tests re-encode and mutate them.

pub const GRAPHML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="k0" for="node" attr.name="name"/>
  <key id="k1" for="node" attr.name="diet"><default>plants</default></key>
  <key id="k2" for="edge" attr.name="label"/>
  <key id="k3" for="edge" attr.name="time"/>
  <graph edgedefault="directed">
    <node id="n0"><data key="k0">cod &amp; co</data><data key="k1"><![CDATA[<fish>]]></data></node>
    <node id="n1"><data key="k0">krill</data></node>
    <node id="n2"><data key="k0">urchin</data></node>
    <edge source="n0" target="n1"><data key="k2">eats</data><data key="k3">4</data></edge>
    <edge source="n1" target="n0" directed="false"/>
  </graph>
</graphml>
"#;

pub const GEXF: &str = r#"<?xml version="1.0"?>
<gexf version="1.3"><graph mode="dynamic" defaultedgetype="directed">
  <attributes class="node"><attribute id="0" title="age"><default>1</default></attribute></attributes>
  <nodes>
    <node id="0" label="ann"><attvalues><attvalue for="0" value="30"/></attvalues></node>
    <node id="1" label="bo"/>
  </nodes>
  <edges>
    <edge source="0" target="1" label="calls"><spells><spell start="1" end="2"/><spell start="5"/></spells></edge>
    <edge source="1" target="0" type="undirected" timestamp="9"/>
  </edges>
</graph></gexf>
"#;

pub const GML: &str = r#"Creator "a test"
# a comment
graph [
  node [ id 1 label "a [b] &amp; c" size 2.5 graphics [ x 1 y 2 ] ]
  node [ id 2 label "d" ]
  node [ id 3 label "e" ]
  edge [ source 2 target 1 label "likes" ]
  edge [ source 2 target 1 label "likes" ]
  directed 1
]
"#;

pub const PAJEK: &str = r#"% a comment
*Network club
*Vertices 4
1 "Ann Lee" 0.1 0.2
2 "bo"
3 cy
*Arcs :1 "likes"
1 2 1.0 [1-3,7]
*Edges
3 2
*Arcslist
2 1 3
*Partition team
*Vertices 4
1
1
2
2
"#;

pub const MATRIX_MARKET: &str =
    "%%MatrixMarket matrix coordinate real general\n% a comment\n4 4 3\n1 2 0.5\n2 3 -1e3\n3 1 0\n";

pub const LG: &str = "t # 0\nv 0 C\nv 1 O\ne 1 0 2\nt # 1\nv 0 N\nt # -1\n";

pub const N_TRIPLES: &str = r#"# a comment
<urn:a> <urn:p> <urn:b#c> .
_:x <urn:p> "urn:a"@en . # more
"#;

pub const SIF: &str = "a pp b c\nb pd c\nd\n";

pub const CSV: &str = "Visits\nsource,target,label,time\n\"Doe, J\",b,saw,1970-01-02\n# a comment\nb,c,,\nd,,,\n";

pub const KONECT: &str = "% sym positive\n% 2 3 3\n1 2 1 10\n3 2  1 20\n";

pub const MATRIX: &str = ",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0\n";

pub const NODE_LINK: &str = r#"{"directed": false, "multigraph": false, "graph": {},
"nodes": [{"id": 1, "age": 3}, {"id": "b"}],
"edges": [{"source": "b", "target": 1, "label": "x", "weight": 0.5}]}
"#;

pub const JSON_LINES: &str =
    "{\"source\": \"a\", \"target\": \"b\", \"time\": 1}\n{\"target\": \"c\", \"source\": \"b\"}\n";

pub const DOT: &str = "// a comment\ndigraph G {\n  a [team=red]\n  subgraph s { a -> \"b c\" -> d [label=x] }\n}\n";

pub const TURTLE: &str = "@prefix : <urn:> .\n:a :p :b ,\n  :c .\n";

pub const XES: &str = r#"<?xml version="1.0"?>
<log><global scope="event"><string key="concept:name" value="none"/></global>
  <trace>
    <event><string key="concept:name" value="pay"/><date key="time:timestamp" value="1970-01-02T01:00:00.5+01:00"/></event>
    <string key="concept:name" value="c1"/>
  </trace>
</log>
"#;

pub const DGR: &str = "init\nv 1 A\nv 2 B\nu 1 1 2 x\nchanges\nt # 1\nan 3 A\nae d 2 3 1 y\ncn 1 B\nde 1\nend\n";

pub const CHANGE_LOG: &str = "step,change,source,target,label\n0,add,a,b,x\n1,relabel,a,b,y\n2,delete,a,b,\n";

/// The file name, text and expected graph of each sample. Only SIF is detected by extension.
pub const ALL: [(&str, &str, &str); 16] = [
    (
        "input",
        GRAPHML,
        "cod & co~krill; cod & co>krill[eats]@4; cod & co{diet=<fish>}; krill{diet=plants}; urchin{diet=plants}",
    ),
    ("input", GEXF, "ann~bo@9; ann>bo[calls]@1..2; ann>bo[calls]@5..9; ann{age=30}; bo{age=1}"),
    ("input", GML, "d>a [b] & c[likes]; a [b] & c{size=2.5}; e"),
    (
        "input",
        PAJEK,
        "Ann Lee>bo[likes]@1..3; Ann Lee>bo[likes]@7; bo>Ann Lee; bo~cy; bo>cy; \
         4{team=2}; Ann Lee{team=1}; bo{team=1}; cy{team=2}",
    ),
    ("input", MATRIX_MARKET, "1>2; 2>3; 4"),
    ("input", LG, "0:0~0:1[2]; 0:0:C{graph_id=0}; 0:1:O{graph_id=0}; 1:0:N{graph_id=1}"),
    ("input", N_TRIPLES, "_:x>\"urn:a\"@en[urn:p]; urn:a>urn:b#c[urn:p]"),
    ("input.sif", SIF, "a>b[pp]; a>c[pp]; b>c[pd]; d"),
    ("input", CSV, "Doe, J>b[saw]@86400; b>c; d"),
    ("input", KONECT, "1~2@10; 2~3@20"),
    ("input", MATRIX, "a>b; b>c"),
    ("input", NODE_LINK, "1~b[x]; 1{age=3}"),
    ("input", JSON_LINES, "a>b@1; b>c"),
    ("input", DOT, "a>b c[x]; b c>d[x]; a{team=red}"),
    ("input", TURTLE, "urn:a>urn:b[urn:p]; urn:a>urn:c[urn:p]"),
    ("input", XES, "c1>pay[pay]@86400.5"),
];
