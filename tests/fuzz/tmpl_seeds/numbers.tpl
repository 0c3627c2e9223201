{{ (sprig_toDate "Jan _2 2006 3:04:05.0PM Z07:00" "Mar  5 2024 7:08:09.1AM +01:30").Format "002 MST" }}{{ sprig_divf 1 3 }}{{ sprig_seq 1 2 9 }}{{ 7 | modulo 2 }}
