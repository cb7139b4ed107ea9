"""What the pages share, and the longer parts of single pages. Streamlit does not list this folder."""
