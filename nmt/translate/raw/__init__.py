"""`--raw`: each line goes to the model as it is. Its output is release 1's, and must stay so."""
