//! Text that is read with a warning.

use super::*;

#[test]
fn missing_and_lost_values_are_counted() {
    for (text, pattern, values) in [
        ("x,y,z\n1,2,\n4,5,\n", "2 missing values", "[[1, 2, NaN], [4, 5, NaN]]"),
        ("1,2,\n4,5,6\n", "line 1.*1 missing value", "[[1, 2, NaN], [4, 5, 6]]"),
        ("x\n1,\n2,3\n", "1 missing value", "[[1, NaN], [2, 3]]"),
        ("1 n/a\n#N/A 4\n", "2 missing values", "[[1, NaN], [NaN, 4]]"),
        ("1,2\n,\n3,4\n", "line 2: 1 row of bare separators", "[[1, 2], [3, 4]]"),
        ("0,1,2\n5,6,7\n", "--header", "[[0, 1, 2], [5, 6, 7]]"),
        ("1e-400 1\n", "underflowed", "[[0, 1]]"),
        ("9007199254740993\n", "rounded", "[[9007199254740992]]"),
    ] {
        assert_eq!(shown(&read_warned(text, &plain(), pattern)), values, "{text:?}");
    }
}

#[test]
fn a_table_that_may_mean_something_else_says_so() {
    for (text, pattern, values) in [
        (",Unnamed: 0,a\n0,0,5\n1,1,6\n", "Unnamed: 0", "[[5], [6]]"),
        ("Unnamed: 0.1,Unnamed: 0,0\n0,0,5\n1,1,6\n", "Unnamed: 0", "[[5], [6]]"),
        ("index,a\n0,5\n1,6\n", "number the rows", "[[0, 5], [1, 6]]"),
        ("Sensor log\n1 5 7\n2 6 8\n", "number the rows", "[[1, 5, 7], [2, 6, 8]]"),
        ("Länge (mm)\n1,5\n-2,75\n", "--decimal-comma", "[[1, 5], [-2, 75]]"),
        ("3,5\n-0,25\n", "line 2.*--decimal-comma", "[[3, 5], [-0, 25]]"),
        ("1,000\n2,500\n", "thousands", "[[1, 0], [2, 500]]"),
        ("well,v\n1E5,1\n", "1E5.*code", "[[100000, 1]]"),
        ("1 2\n3 12D3\n", "line 2.*12D3.*--label-column 1", "[[1, 2], [3, 12000]]"),
        ("x\n1,5E-3\n2,75E-2\n", "--decimal-comma", "[[1, 0.005], [2, 0.75]]"),
        ("x y\n9 0.5 1\n4 0.7 2\n", "number the rows", "[[9, 0.5, 1], [4, 0.7, 2]]"),
        ("True,False\n10,20\n", "looks like data", "[[10, 20]]"),
        ("[Data]\n1 0.5\n2 0.7\n", "number the rows", "[[1, 0.5], [2, 0.7]]"),
        ("results\n1,0.5\n2,0.7\n", "number the rows", "[[1, 0.5], [2, 0.7]]"),
        (".,.\n1,2\n", "looks like data", "[[1, 2]]"),
        ("n.a. n.a.\n1 2\n", "looks like data", "[[1, 2]]"),
        ("a,b\n--,--\n1,2\n", "--missing", "[[1, 2]]"),
        ("a,\"b\nc\"\n1,2\n", "line break", "[[1, 2]]"),
        ("12kg 13kg\n1 2\n", "12kg.*looks like data", "[[1, 2]]"),
        ("time,length\ns,m\n1,2\n", "line 2.*row of units", "[[1, 2]]"),
    ] {
        assert_eq!(shown(&read_warned(text, &plain(), pattern)), values, "{text:?}");
    }
}

#[test]
fn a_row_of_numbers_becomes_the_header_with_a_warning_if_a_comment_was_meant() {
    let text = "# time (s) length (m)\n1 2\n3 4\n";
    let records = read_warned(text, &plain().header(true), "made names of the numbers");
    assert_eq!(shown(&records), "[[3, 4]]");
}
