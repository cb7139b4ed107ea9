"""The app's parts. Nothing outside this folder, `app.py` and `pages/` imports Streamlit."""
