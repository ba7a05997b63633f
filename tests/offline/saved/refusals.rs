//! Input that cannot be read gets one line with the file, the place and the cause.

use super::{
    broken,
    packing::{directory, file, gzip, tar, zip},
    read, yaml,
};

#[track_caller]
fn assert_refused(input: impl AsRef<[u8]>, words: &[&str]) {
    let run = read("-", input);
    assert_eq!((run.code, run.stdout.as_str(), run.stderr.lines().count()), (2, "", 1), "{}", run.stderr);
    assert!(["standard input"].iter().chain(words).all(|word| run.stderr.contains(word)), "{words:?}: {}", run.stderr);
}

#[test]
fn what_is_not_objects_is_named_with_the_command_that_saves_them() {
    for (input, words) in [
        ("", "empty"),
        ("\u{feff}\r\n", "empty"),
        ("{\"items\": [\n{\"kind\": \"Pod\"", "line 2: the JSON is cut off"),
        ("{\"items\": [\n{\"kind\":\n Pod}]}", "line 3: the JSON is malformed"),
        ("{\"kind\": \"Status\", \"code\": 403}", "no Kubernetes objects"),
        ("\nNAME  READY\nweb   0/1\n", "line 2: it holds no Kubernetes objects, but a table"),
        ("Name:         web-0\nNamespace:    shop\nLabels:       app=web\n", "`kubectl describe`"),
        ("Error from server (Forbidden): pods is forbidden\n", "pods is forbidden"),
        ("a: [1,\nb: }", "neither JSON nor valid YAML"),
        ("{\"kind\":\"PodList\",\"items\":[]}\n==== START logs for container c of pod a/b ====\nx", "container's log"),
    ] {
        assert_refused(input, &[words, "kubectl get"]);
    }
    assert_refused(b"\x28\xb5\x2f\xfd....", &["zstd"]);
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_refused() {
    let list = broken().list();
    let files = [file("a.json", &list), file("b.json", &list)];
    let forms = [list.to_string().into_bytes(), gzip(list.to_string()), zip(&files), gzip(tar(&files))];
    for form in forms.into_iter().chain([tar(&files)]) {
        for tenths in 1..10 {
            assert_refused(&form[..form.len() * tenths / 10], &["cut off"]);
        }
    }
    let text = yaml(&list);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for tenths in 1..10 {
        assert_refused(lines[..lines.len() * tenths / 10].concat(), &["line", "cut off"]);
    }
}

#[test]
fn a_cut_off_member_is_named() {
    let pods = format!("{:#}", broken().typed_list("Pod"));
    let files = [file("nodes.json", broken().typed_list("Node")), file("shop/pods.json", &pods[..pods.len() / 2])];
    assert_refused(tar(&files), &["shop/pods.json in", "line", "cut off"]);
    let run = read(directory(&files).path().to_str().unwrap(), "");
    assert!(run.code == 2 && run.stderr.contains("/shop/pods.json: line"), "{}", run.stderr);
}

#[test]
fn input_beyond_a_limit_is_refused() {
    let megabyte = gzip(vec![b' '; 1 << 20]);
    assert_refused([gzip("{}"), megabyte.repeat(100)].concat(), &["more than 500 times its size"]);
    assert_refused((0..10).fold(b"{}".to_vec(), |inner, _| gzip(inner)), &["nested beyond the limit"]);
    assert_refused(format!("{{\"a\":{}", "[".repeat(100_000)), &["512"]);
    assert_refused(format!("a: {}", "[".repeat(100_000)), &["YAML"]);
    assert_refused(format!("{{\"a\":\"{}", "x".repeat(33 << 20)), &["32 MiB"]);
    let laughs = (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    assert_refused(format!("a0: &a0 x\n{}", laughs.collect::<String>()), &["alias"]);
}
