"""Workbooks. calamine reads the values of all kinds; `xlsx`, `xls` and `ods` add what it leaves out."""
