"""`poise report`: one page for a recording, a fit or a learning run."""
