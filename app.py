from mwaa_lab.stack import synth

synth()
